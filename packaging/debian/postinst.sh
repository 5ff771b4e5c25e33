#!/bin/sh
# The service is not enabled here, since it has no principal to serve yet.
set -e
[ "$1" = configure ] || exit 0
adduser --quiet --system --group --home /var/lib/tollgate --no-create-home tollgate
install -d -o tollgate -g tollgate -m 0700 /var/lib/tollgate
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  deb-systemd-invoke try-restart tollgate.service
fi
