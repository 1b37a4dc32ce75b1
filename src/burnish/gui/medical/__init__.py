"""Medical images as radiologists see them: the standard views, side marks and CT windows."""
