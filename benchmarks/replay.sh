#!/bin/sh
# A server that starts in a millisecond. Usage: replay.sh PREFIX [SECONDS TO SLEEP FIRST]
# PREFIX.initialize and PREFIX.tools each hold one result as a line of JSON.
[ -z "$2" ] || sleep "$2"
while read -r line; do
  case $line in *'"method"'*'"id"'* | *'"id"'*'"method"'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  printf '{"jsonrpc":"2.0","id":%s,' "${id%%[,\}]*}"
  case $line in
    *'"initialize"'*) printf '"result":'; cat "$1.initialize" ;;
    *'"tools/list"'*) printf '"result":'; cat "$1.tools" ;;
    *'"tools/call"'*) printf '"result":{"content":[{"type":"text","text":"ok"}],"structuredContent":{"entities":[],"relations":[]}}' ;;
    *) printf '"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  echo '}'
done
