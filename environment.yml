name: realmodules
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - filelock>=3.13
  - ipykernel>=6.29
  - joblib>=1.4
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbformat>=5.10
  - networkx>=3.3
  - nibabel>=5.2
  - nilearn>=0.11
  - numba>=0.62
  - numpy>=2.2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10
  - pingouin>=0.6
  - pooch>=1.8
  - scipy>=1.13
  - tqdm>=4.66
  - pip
  - pip:
      - infomap>=2.16,<3
      - sphinx-exercise>=1.0
      - sphinx-mathjax-offline>=0.0.2
      - -e .
