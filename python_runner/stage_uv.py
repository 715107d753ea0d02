"""The uv that builds environments."""

from stage_tools import Tool

VERSION = "0.13.15"
UV = Tool("uv", VERSION)
