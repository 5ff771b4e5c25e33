#!/bin/sh
# Even a purge leaves /var/lib/tollgate and its user: the audit log is evidence, and its key cannot be made again.
set -e
if [ "$1" = purge ]; then
  rm -f /etc/systemd/system/multi-user.target.wants/tollgate.service
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
fi
