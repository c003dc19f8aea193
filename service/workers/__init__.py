"""The service as several processes, on Linux: workers take requests, and each device has an engine."""
