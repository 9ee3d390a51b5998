"""The rows of the area `tasks`, a module for each application, all on generated data."""
