package supply

// releases are the agents' versions that this ralph-box was tested with.
var releases = map[string]string{
	"claude":   "2.1.358",
	"codex":    "0.177.3",
	"gemini":   "0.72.0",
	"opencode": "1.19.5",
}

// npmPins are the registry's `dist.integrity` values for those releases. A
// package that is not here is checked against what the registry says at the time.
var npmPins = map[string]digest{
	"@anthropic-ai/claude-code-linux-x64@2.1.358": "sha512-" +
		"hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
	"@anthropic-ai/claude-code-linux-x64-musl@2.1.358": "sha512-" +
		"4tCEWyxuCRkLzTjMtkGpLcbHZPBKBbZ0Wv/EgXGQEln1CGYOmo1Vv6lJ50dzXUAMryX0qF7YQp/BMDDna7eqxA==",
	"@anthropic-ai/claude-code-linux-arm64@2.1.358": "sha512-" +
		"Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
	"@anthropic-ai/claude-code-linux-arm64-musl@2.1.358": "sha512-" +
		"5Pep2fW9+VIUCm02ZZGPMealGtbLFRvCQQFboxEml0q3SxGb4UXFzBtRb5LKW27aqBVRjmW40K/06P6ADmOGdA==",
	"@openai/codex@0.177.3-linux-x64": "sha512-" +
		"l6avzBA53njl5CfebGNa2PN/sYb7QrNMgb598P9SRgpGmemNGVrt3IeW8Ov4ZCsZdMzkoZvl897mBzR+RjzRmg==",
	"@openai/codex@0.177.3-linux-arm64": "sha512-" +
		"UKpOueFYuSQzb9g004tLHgrGbTTBSQ9NVU5AOLxI+urQkaXayKKrEUj5SJtnmdmm8ADSboSICNIT3EUplwoXPA==",
	"@google/gemini-cli@0.72.0": "sha512-" +
		"xPmxRGr5Aur4/Kru8qdLNYxpXgc68UcHeQiu4Kt96HqH+5SMU32ND66tZCtgTkYeCC2uKrGP6MzIepOk/yl5ww==",
	"opencode-linux-x64-baseline@1.19.5": "sha512-" +
		"9kA+st3XXtCXMPx5f3Ld1u19uoHTO2u2Btt8a2cqhJ4GIqVbD1mXLevj3LHFEmtuQoFGk+UstGnl38sCqXj5sQ==",
	"opencode-linux-x64-musl@1.19.5": "sha512-" +
		"y6nUbH3ViajN37KaVVy0/KnWv/i48Bx5QPv9Ul9ONJya1ossV7CHVb+ZNFc61M5GqlVtjCvZV7T0eBMqhJG7mg==",
	"opencode-linux-arm64@1.19.5": "sha512-" +
		"u2HFRI6v1nNMVKiV34An8XrGBxJeZ+RCg2tYu3SqlGODKqKsr5RoEbaX1tnsfGb+rETh9AJVX9kS8dSZXPufsA==",
}

// condaTool is a program from conda-forge, and the libraries that it loads beside glibc.
type condaTool struct {
	glibc    string    // the oldest that it runs on
	packages []archive // the digests are those of the channel's index
}

func conda(name string, sha256 digest) archive {
	return archive{format: condaFormat, name: name, digest: "sha256:" + sha256}
}

var libgccAMD64 = conda("linux-64/libgcc-16.2.0-ha9f2e26_7",
	"e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea")

// nodes and ripgreps are by architecture. Where there is none, the image's own must serve.
var (
	nodes = map[string]condaTool{"amd64": {"2.28", []archive{
		conda("linux-64/nodejs-22.22.3-h273caaf_0", "9516dbc3101c01d319286f4d8c51623b9ff7484614aafa66edcb35eccfef0b85"),
		conda("linux-64/icu-78.3-py310h44b86e0_2", "9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432"),
		conda("linux-64/libstdcxx-16.2.0-h934c35e_7",
			"fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745"),
		conda("linux-64/libuv-1.52.1-h280c20c_1", "67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6"),
		conda("linux-64/libzlib-1.3.2-h25fd6f3_3", "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736"),
		conda("linux-64/openssl-3.6.5-h781a0a9_0", "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c"),
		libgccAMD64,
	}}}
	ripgreps = map[string]condaTool{"amd64": {"2.17", []archive{
		conda("linux-64/ripgrep-15.2.0-hf19af3b_1", "47922fad56e78fbcda015396644a0dbe7ffda1313a1047f74709905679835f57"),
		libgccAMD64,
	}}}
)
