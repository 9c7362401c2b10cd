# As redis:*-alpine: it starts as root, runs the server as user 999, and has a volume at /data.
ARG DEBIAN
FROM $DEBIAN
COPY local /usr/local
COPY redis-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN groupadd --gid 1000 redis && useradd --system --uid 999 --gid redis redis && install -d -o redis -g redis /data
VOLUME /data
WORKDIR /data
EXPOSE 6379
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
