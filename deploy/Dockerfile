# Untested: no container engine was at hand to build it. Build from the repository's root.
FROM python:3.11-slim
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock /src \
    && useradd --system --create-home secondpass \
    && install -d -o secondpass -m 700 /data
USER secondpass
ENV SECONDPASS_HOME=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["secondpass"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
