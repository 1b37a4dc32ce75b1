name: napari-burnish
display_name: Burnish
visibility: public
categories: [Image Processing]
contributions:
  commands:
    - id: napari-burnish.denoise
      title: Denoise
      python_name: burnish.gui.widgets:DenoiseWidget
    - id: napari-burnish.retina
      title: Open a noisy retina
      python_name: burnish.samples:noisy_retina
  widgets:
    - command: napari-burnish.denoise
      display_name: Denoise
  menus:
    napari/layers/filter:
      - command: napari-burnish.denoise
  sample_data:
    - command: napari-burnish.retina
      key: retina
      display_name: Noisy retina
