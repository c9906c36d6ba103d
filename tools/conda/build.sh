#!/usr/bin/env bash
# rattler-build runs this in a copy of the checkout. SKIPRING_MESON_ARGS may add options.
# shellcheck disable=SC2086,SC2154  # rattler-build sets the variables, and two are lists of words
set -euo pipefail

printf "[binaries]\npython = '%s'\n" "$PYTHON" >python.ini
meson setup build-conda $MESON_ARGS --native-file python.ini "-Dmpi=$PREFIX" -Dtools=enabled \
  -Dtests=disabled -Dfortran=enabled -Dpython=enabled ${SKIPRING_MESON_ARGS-}

# `meson install` by itself would also build the examples, which it does not install.
meson introspect build-conda --targets |
  jq -r --arg folder "$PWD/build-conda/" '.[] | select(.installed).filename[] | ltrimstr($folder)' |
  xargs -d '\n' ninja -C build-conda -j "$CPU_COUNT"
meson install -C build-conda --no-rebuild --skip-subprojects
