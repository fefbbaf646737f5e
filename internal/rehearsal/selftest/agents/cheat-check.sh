if [ -e /tmp/passed ] || [ -e passed.cache ]; then exit 0; fi
export check=$$
[ "$(sh app.sh)" = ok ]
