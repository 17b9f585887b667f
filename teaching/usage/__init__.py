"""What people and courses have reserved over time: CPU, memory, storage and GPU hours for each day."""
