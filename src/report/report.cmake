# What the report layer needs besides its sources.
