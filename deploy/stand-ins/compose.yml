# For `make containers`. It changes images, and where the model hub's files come from, and nothing else.

x-unicap: &unicap
  image: localhost/unicap-trial
  pull_policy: never
  environment: [HF_ENDPOINT, HF_HUB_DISABLE_XET, HF_HUB_DOWNLOAD_TIMEOUT, HF_HUB_ETAG_TIMEOUT]

services:
  export: *unicap
  gateway: *unicap
  triton:
    image: localhost/unicap-stand-in/triton
    pull_policy: never
  prometheus:
    image: localhost/unicap-stand-in/prometheus
    pull_policy: never
