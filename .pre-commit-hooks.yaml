- id: unicap-alt
  name: alt text
  description: Lists images that have no alt text, or a useless one.
  entry: unicap alt --check --root .
  language: system  # The unicap that is installed. An environment of its own would download PyTorch.
  files: (?i)\.(md|markdown|mdx|x?html|htm|ipynb|doc[xm]|dotx|ppt[xm]|ppsx|potx|epub)$
  require_serial: true
