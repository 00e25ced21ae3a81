# Lambda runs this as a user with no name, who can write only to /tmp. So every cache is made here.
ARG BASE=debian:trixie-slim
FROM $BASE

# Liberation, Carlito and Caladea have the widths of Office's fonts, so pages break as they do there.
# A layer keeps whole seconds only, and fontconfig drops the cache of a folder whose time has changed.
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      ca-certificates python3-venv \
      libreoffice-writer libreoffice-calc libreoffice-impress \
      poppler-utils poppler-data tesseract-ocr pandoc graphviz git nodejs unzip zip \
      fontconfig fonts-liberation fonts-crosextra-carlito fonts-crosextra-caladea \
      fonts-dejavu-core fonts-noto-core fonts-noto-cjk \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && find -L /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d 2020-01-01 {} + \
 && fc-cache --system-only --force

# LibreOffice does not start for a user with no name unless it is told where the home is.
# And without a javaldx that answers, each start warns that Java is missing.
RUN cd /usr/lib/libreoffice/program \
 && sed -i 's|$SYSUSERCONFIG|file://${HOME}/.config|' bootstraprc \
 && printf '#!/bin/sh\necho\n' > javaldx && chmod 755 javaldx

# The handler copies this profile into each call's home, which spares LibreOffice its first start.
RUN mkdir /tmp/home && cd /tmp/home && echo text > first.txt \
 && HOME=/tmp/home soffice --headless --convert-to pdf first.txt && test -s first.pdf \
 && mv .config/libreoffice /opt/libreoffice-profile \
 && chmod -R a+rX /opt/libreoffice-profile \
 && rm -rf /tmp/*

# `pip check` fails the build if a library requires one that is not pinned.
COPY requirements.txt /opt/
RUN python3 -m venv /opt/python \
 && /opt/python/bin/pip install -q --no-cache-dir --no-compile --no-deps --only-binary :all: \
      -r /opt/requirements.txt awslambdaric==4.2.3 simplejson==4.3.0 snapshot-restore-py==1.0.0 \
 && /opt/python/bin/pip check \
 && python3 -m compileall -q -f -j 0 -x /tests/ --invalidation-mode unchecked-hash /opt/python/lib

WORKDIR /var/task
COPY skillkeep_sandbox skillkeep_sandbox
RUN python3 -m compileall -q --invalidation-mode unchecked-hash . && chmod -R a+rX .

# The handler may then end every new process that it sees. Never share the host's PID namespace.
ENV SANDBOX_OWNS_MACHINE=1
ENTRYPOINT ["/opt/python/bin/python", "-m", "awslambdaric"]
CMD ["skillkeep_sandbox.handler.handler"]
