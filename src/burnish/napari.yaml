name: napari-burnish
display_name: Burnish
visibility: public
categories: [Image Processing]
contributions:
  commands:
    - id: napari-burnish.denoise
      title: Denoise
      python_name: burnish.gui.denoise_widget:DenoiseWidget
    - id: napari-burnish.despeckle
      title: Despeckle
      python_name: burnish.gui.despeckle_widget:DespeckleWidget
    - id: napari-burnish.retina
      title: Open a noisy retina
      python_name: burnish.samples:noisy_retina
    - id: napari-burnish.set_scale
      title: Set scale
      python_name: burnish.gui.files.scale_widget:ScaleWidget
    - id: napari-burnish.read
      title: Open with Burnish
      python_name: burnish.gui.files.reader:get_reader
    - id: napari-burnish.write_tiff
      title: Save as OME-TIFF
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_zarr
      title: Save as OME-Zarr 0.5
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_zarr_04
      title: Save as OME-Zarr 0.4
      python_name: burnish.gui.files.writer:write_zarr_04
    - id: napari-burnish.write_nifti
      title: Save as NIfTI
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_dicom
      title: Save as DICOM
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_dicom_folder
      title: Save as a DICOM folder
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_anonymous
      title: Save as anonymous DICOM
      python_name: burnish.gui.files.writer:write_anonymous
    - id: napari-burnish.write_anonymous_folder
      title: Save as an anonymous DICOM folder
      python_name: burnish.gui.files.writer:write_anonymous
    - id: napari-burnish.write_hdf5
      title: Save as Data Exchange
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_png
      title: Save as PNG
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_npy
      title: Save as npy
      python_name: burnish.gui.files.writer:write_layers
  readers:
    - command: napari-burnish.read
      accepts_directories: true
      filename_patterns: [
        "*.dcm", "*.dicom", "*.ima", "*.tif", "*.tiff", "*.btf", "*.tf8", "*.lsm", "*.svs",
        "*.zarr", "zarr.json", "*.nii", "*.nii.gz", "*.h5", "*.hdf5", "*.hdf", "*.nxs", "*.nx",
        "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.npy", "*.csv", "*.tsv", "*.txt", "*.dat",
        "*.czi", "*.nd2", "*.lif",
        # DICOM files with no ending, or with a number or a UID for one.
        "[!.]", "[!.][!.]", "[!.][!.][!.]", "[!.][!.][!.][!.]", "*[!.][!.][!.][!.][!.]",
        "*[.0-9][0-9]",
      ]
  writers:
    - command: napari-burnish.write_tiff
      display_name: OME-TIFF
      layer_types: ["image*", "labels*"]
      filename_extensions: [.ome.tif, .ome.tiff, .tif, .tiff]
    - command: napari-burnish.write_zarr
      display_name: OME-Zarr 0.5
      layer_types: ["image*", "labels*"]
      filename_extensions: [.ome.zarr, .zarr]
    - command: napari-burnish.write_zarr_04
      display_name: OME-Zarr 0.4
      layer_types: ["image*", "labels*"]
      filename_extensions: [.ome.zarr, .zarr]
    - command: napari-burnish.write_nifti
      display_name: NIfTI
      layer_types: ["image*", "labels*"]
      filename_extensions: [.nii.gz, .nii]
    - command: napari-burnish.write_dicom
      display_name: DICOM file
      layer_types: ["image*", "labels*"]
      filename_extensions: [.dcm, .dicom]
    - command: napari-burnish.write_dicom_folder
      display_name: DICOM folder
      layer_types: ["image*", "labels*"]
      filename_extensions: []
    - command: napari-burnish.write_anonymous
      display_name: Anonymous DICOM file
      layer_types: ["image*", "labels*"]
      filename_extensions: [.dcm, .dicom]
    - command: napari-burnish.write_anonymous_folder
      display_name: Anonymous DICOM folder
      layer_types: ["image*", "labels*"]
      filename_extensions: []
    - command: napari-burnish.write_hdf5
      display_name: Data Exchange
      layer_types: ["image*", "labels*"]
      filename_extensions: [.h5, .hdf5, .hdf]
    - command: napari-burnish.write_png
      display_name: PNG
      layer_types: ["image*", "labels*"]
      filename_extensions: [.png]
    - command: napari-burnish.write_npy
      display_name: NumPy
      layer_types: ["image*", "labels*"]
      filename_extensions: [.npy]
  widgets:
    - command: napari-burnish.denoise
      display_name: Denoise
    - command: napari-burnish.despeckle
      display_name: Despeckle
    - command: napari-burnish.set_scale
      display_name: Set scale
  menus:
    napari/layers/filter:
      - command: napari-burnish.denoise
      - command: napari-burnish.despeckle
  sample_data:
    - command: napari-burnish.retina
      key: retina
      display_name: Noisy retina
