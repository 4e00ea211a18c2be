"""Dealing with Spark itself, across versions and Connect. Sources, engines and stores share it."""
