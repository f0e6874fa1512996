# TF Serving for the versions that `shapednet export RUN` writes into export/shapednet.
services:
  shapednet:
    image: tensorflow/serving:${SERVING_VERSION:-2.21.0}
    # Serving refuses the batching file unless batching is on, so the two flags come and go together.
    command: >-
      --model_config_file=/config/models.config
      ${BATCHING:+--enable_batching --batching_parameters_file=/config/batching.config}
    # These are body photos, and Serving asks for no password: keep it off the network.
    ports:
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
    volumes:
      - type: bind
        source: ./shapednet
        target: /models/shapednet
        read_only: true
        bind:
          # Docker would make a missing folder as root, and `shapednet export` could not write in it.
          create_host_path: false
      - ./config:/config:ro
    restart: unless-stopped
