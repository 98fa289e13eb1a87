# One MCP server for the agents on this machine, with a checkout mounted. docs/mcp.md says how to
# start it. The variables come from .env beside this file.
name: mii-memory-mcp

services:
  mcp:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Inside the container it has to listen on every address. `ports` keeps it on loopback outside.
    command: [mcp, --http, --host, 0.0.0.0]
    working_dir: ${CHECKOUT:?set it in deploy/.env to the whole path of a checkout}
    environment:
      MII_MEMORY_TOKEN: ${MII_MEMORY_TOKEN:?set it in deploy/.env}
      MII_MEMORY_DB: /data/memory.db
      # The project's index is kept beside the store, and so outlasts the container.
      XDG_STATE_HOME: /data/state
      # Git refuses a repository of another user than the container's, unless it is named here.
      GIT_CONFIG_COUNT: "1"
      GIT_CONFIG_KEY_0: safe.directory
      GIT_CONFIG_VALUE_0: ${CHECKOUT}
    volumes:
      - data:/data
      # Under the same path as outside, so that the paths which an agent gives hold in here too.
      - type: bind
        source: ${CHECKOUT}
        target: ${CHECKOUT}
        read_only: true
        bind:
          create_host_path: false
    ports:
      - 127.0.0.1:4118:4118
    # The image's check asks the team server, which does not run here.
    healthcheck:
      disable: true
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
