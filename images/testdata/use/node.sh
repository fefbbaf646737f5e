test "$(pnpm --version)" = 10.15.0
yarn --version | grep '^4\.'
test "$(bun --print '6 * 7')" = 42
echo '{"name": "answer", "version": "1.0.0"}' >package.json
echo '{"targets": [{"target_name": "answer", "sources": ["answer.cc"]}]}' >binding.gyp
cat >answer.cc <<'END'
#include <node_api.h>
#include <openssl/opensslv.h>
#include <uv.h>
#include <zlib.h>
NAPI_MODULE_INIT() {
  napi_value answer;
  napi_create_int32(env, uv_version() ? 42 : 0, &answer);
  return answer;
}
END
npm install --offline --no-audit 2>&1
node -p 'require("./build/Release/answer.node")'
