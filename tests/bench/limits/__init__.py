"""The handlers with no engine around them: the speed that an engine can only approach."""
