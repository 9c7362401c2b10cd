# As postgres:17-alpine: it starts as root, runs the server as user 70, has a volume at PGDATA, and stops on SIGINT.
ARG DEBIAN
FROM $DEBIAN
COPY local /usr/local
COPY postgres-entrypoint /usr/local/bin/docker-entrypoint.sh
# Alpine's C library sorts by code point in every locale, as this one does.
ENV PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
RUN groupadd --gid 70 postgres && useradd --system --uid 70 --gid postgres --home /var/lib/postgresql postgres \
    && install -d -o postgres -g postgres -m 1777 /var/lib/postgresql $PGDATA
VOLUME /var/lib/postgresql/data
STOPSIGNAL SIGINT
EXPOSE 5432
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
