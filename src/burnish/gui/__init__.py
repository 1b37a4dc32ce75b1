"""The napari widgets. Only this package imports napari, magicgui or Qt."""
