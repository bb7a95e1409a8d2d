"""The LVGL touchscreen: a process of its own, and a client of the local API. Start at `app`.

The binding crashes on a buffer, style or callback that Python has let go of, and hangs on a widget
that has been deleted. So every widget is built once and kept, and only one thread touches LVGL.
"""
