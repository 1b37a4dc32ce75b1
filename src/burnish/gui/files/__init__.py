"""File > Open and File > Save, and the widgets that go with them."""
