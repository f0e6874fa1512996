# TF Serving for the versions that `shapednet export RUN` writes into export/shapednet.
services:
  shapednet:
    image: tensorflow/serving:${SERVING_VERSION:-2.21.0}
    platform: linux/amd64 # The image is built for no other.
    entrypoint: [sh, -c]
    # Serving refuses the batching file unless batching is on, so the two flags come and go together.
    command:
      - >-
        case "${BATCHING:-0}" in 1|true|yes|on)
        set -- --enable_batching --batching_parameters_file=/config/batching.config;; esac;
        exec tensorflow_model_server --port=8500 --rest_api_port=8501
        --model_config_file=/config/models.config "$$@"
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
