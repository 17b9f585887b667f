from django.urls import path

from addons.lms.api import links, platforms

urlpatterns = [
    path("lms/platforms/", platforms.PlatformList.as_view(), name="lms-platforms"),
    path("lms/platforms/<name>/", platforms.PlatformDetail.as_view(), name="lms-platform"),
    path("lms/rotate-key/", platforms.KeyRotation.as_view(), name="lms-rotate-key"),
    path("workspaces/<name>/lms/", links.CourseLinkDetail.as_view(), name="lms"),
    path("workspaces/<name>/lms/sync/", links.CourseSync.as_view(), name="lms-sync"),
]
