FROM python:3.12-slim AS build
# --build-arg EXTRAS=transcribe adds the recogniser and its model.
ARG EXTRAS=
RUN python -m venv /opt/unmingle
COPY . /source
RUN /opt/unmingle/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim
# Any user may read the cache, so that the image also starts at once under --user or --read-only.
RUN useradd --uid 10001 --no-create-home unmingle \
    && install -d -o unmingle -m 700 /data && install -d -o unmingle -m 755 /var/cache/unmingle
COPY --from=build /opt/unmingle /opt/unmingle
ENV PATH=/opt/unmingle/bin:$PATH UNMINGLE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/var/cache/unmingle/numba HF_HOME=/var/cache/unmingle/huggingface
USER unmingle
WORKDIR /data
# Compile now, so that workers start quickly. On another kind of processor they compile again as they start.
RUN python -c "from dsp.pipeline import warm_up; warm_up()" \
    && { unmingle models || echo "The image lacks a model, and will try for it again when it runs."; } \
    && chmod -R a+rX /var/cache/unmingle
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["unmingle"]
CMD ["serve", "--host", "0.0.0.0"]
