"""Every change to assignments, their teams and a course's budget for them. Fields have the API's names."""
