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
    - id: napari-burnish.deconvolve
      title: Deconvolve
      python_name: burnish.gui.deconvolve_widget:DeconvolveWidget
    - id: napari-burnish.upscale
      title: Upscale
      python_name: burnish.gui.upscale_widget:UpscaleWidget
    - id: napari-burnish.segment
      title: Segment
      python_name: burnish.gui.segment_widget:SegmentWidget
    - id: napari-burnish.outline
      title: Outline
      python_name: burnish.gui.outline_widget:OutlineWidget
    - id: napari-burnish.reconstruct
      title: Reconstruct CT
      python_name: burnish.gui.ct_widget:ReconstructWidget
    - id: napari-burnish.measure
      title: Measure
      python_name: burnish.gui.measure_widget:MeasureWidget
    - id: napari-burnish.recipe
      title: Recipe
      python_name: burnish.gui.recipe_widget:RecipeWidget
    - id: napari-burnish.batch
      title: Batch
      python_name: burnish.gui.recipe_widget:BatchWidget
    - id: napari-burnish.figure
      title: Export figure
      python_name: burnish.gui.figure_widget:FigureWidget
    - id: napari-burnish.more_tools
      title: More tools
      python_name: burnish.gui.toolboxes:MoreTools
    - id: napari-burnish.experiments
      title: Experiments
      python_name: burnish.gui.toolboxes:Experiments
    - id: napari-burnish.ultrasound
      title: Open the sample ultrasound loop
      python_name: burnish.samples:ultrasound_loop
    - id: napari-burnish.sinogram
      title: Open the sample low-dose CT sinogram
      python_name: burnish.samples:low_dose_sinogram
    - id: napari-burnish.projections
      title: Open the sample low-dose CT stack
      python_name: burnish.samples:low_dose_stack
    - id: napari-burnish.fundus
      title: Open the sample fundus photograph
      python_name: burnish.samples:fundus
    - id: napari-burnish.nuclei
      title: Open the sample fluorescent nuclei
      python_name: burnish.samples:fluorescence
    - id: napari-burnish.widefield
      title: Open the sample widefield stack
      python_name: burnish.samples:widefield_stack
    - id: napari-burnish.thick_slices
      title: Open the sample thick slices
      python_name: burnish.samples:thick_slices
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
      python_name: burnish.gui.files.writer:write_dicom_folder
    - id: napari-burnish.write_anonymous
      title: Save as anonymous DICOM
      python_name: burnish.gui.files.writer:write_anonymous
    - id: napari-burnish.write_anonymous_folder
      title: Save as an anonymous DICOM folder
      python_name: burnish.gui.files.writer:write_anonymous_folder
    - id: napari-burnish.write_nrrd
      title: Save as NRRD
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_mha
      title: Save as MetaImage
      python_name: burnish.gui.files.writer:write_layers
    - id: napari-burnish.write_mrc
      title: Save as MRC
      python_name: burnish.gui.files.writer:write_layers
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
        "*.czi", "*.nd2", "*.lif", "*.mp4", "*.mov", "*.avi",
        "*.mat",
        "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.mrc", "*.mrcs",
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
      filename_extensions: [.dicom-folder]
    - command: napari-burnish.write_anonymous
      display_name: Anonymous DICOM file
      layer_types: ["image*", "labels*"]
      filename_extensions: [.dcm, .dicom]
    - command: napari-burnish.write_anonymous_folder
      display_name: Anonymous DICOM folder
      layer_types: ["image*", "labels*"]
      filename_extensions: [.dicom-folder]
    - command: napari-burnish.write_nrrd
      display_name: NRRD
      layer_types: ["image*", "labels*"]
      filename_extensions: [.nrrd]
    - command: napari-burnish.write_mha
      display_name: MetaImage
      layer_types: ["image*", "labels*"]
      filename_extensions: [.mha]
    - command: napari-burnish.write_mrc
      display_name: MRC
      layer_types: ["image*", "labels*"]
      filename_extensions: [.mrc]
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
    - command: napari-burnish.deconvolve
      display_name: Deconvolve
    - command: napari-burnish.upscale
      display_name: Upscale
    - command: napari-burnish.segment
      display_name: Segment
    - command: napari-burnish.outline
      display_name: Outline
    - command: napari-burnish.reconstruct
      display_name: Reconstruct CT
    - command: napari-burnish.measure
      display_name: Measure
    - command: napari-burnish.recipe
      display_name: Recipe
    - command: napari-burnish.batch
      display_name: Batch
    - command: napari-burnish.figure
      display_name: Export figure
    - command: napari-burnish.set_scale
      display_name: Set scale
    - command: napari-burnish.more_tools
      display_name: More tools
    - command: napari-burnish.experiments
      display_name: Experiments
  menus:
    napari/layers/filter:
      - command: napari-burnish.denoise
      - command: napari-burnish.despeckle
      - command: napari-burnish.deconvolve
    napari/layers/segment:
      - command: napari-burnish.segment
      - command: napari-burnish.outline
    napari/layers/transform:
      - command: napari-burnish.upscale
      - command: napari-burnish.reconstruct
    napari/layers/measure:
      - command: napari-burnish.measure
    napari/layers/visualize:
      - command: napari-burnish.figure
  sample_data:
    - command: napari-burnish.ultrasound
      key: ultrasound
      display_name: Ultrasound loop
    - command: napari-burnish.sinogram
      key: sinogram
      display_name: Low-dose CT sinogram
    - command: napari-burnish.projections
      key: projections
      display_name: Low-dose CT stack
    - command: napari-burnish.fundus
      key: fundus
      display_name: Fundus photograph
    - command: napari-burnish.nuclei
      key: nuclei
      display_name: Fluorescent nuclei
    - command: napari-burnish.widefield
      key: widefield
      display_name: Widefield stack
    - command: napari-burnish.thick_slices
      key: thick_slices
      display_name: Thick slices
    - command: napari-burnish.retina
      key: retina
      display_name: Noisy retina
