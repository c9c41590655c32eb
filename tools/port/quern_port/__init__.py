"""Builds a Visual Studio project, unedited, against Quern's Win32 layer."""
