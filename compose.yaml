services:
  imsdash:
    build: .
    image: imsdash
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    ports: ["8050:8050"]
    volumes: ["data:/data"]
    networks: [default, cache]
    environment:
      IMSDASH_REDIS_URL: redis://redis:6379
    depends_on: [redis]

  # Holds results only, so it keeps nothing on disk and is reachable by imsdash alone.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    read_only: true
    user: redis
    command: [redis-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
    networks: [cache]

networks:
  cache:
    internal: true

volumes:
  data:
