package proxy

import (
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"
)

// javaStoreSuffix, after the name of a box's CA file, names the same certificates in the form that a JVM reads.
const javaStoreSuffix = ".jks"

func javaTrust(caFile string) string { return "-Djavax.net.ssl.trustStore=" + caFile + javaStoreSuffix }

// javaProxy gives the options that send a JVM through the proxy: it reads none of the usual variables.
func javaProxy(proxyURL, noProxy string) string {
	at, err := url.Parse(proxyURL)
	if err != nil {
		return ""
	}
	var direct []string
	for host := range strings.SplitSeq(noProxy, ",") {
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		direct = append(direct, host)
	}
	properties := []string{
		"http.proxyHost=" + at.Hostname(), "http.proxyPort=" + at.Port(),
		"https.proxyHost=" + at.Hostname(), "https.proxyPort=" + at.Port(),
		"http.nonProxyHosts=127.*|" + strings.Join(direct, "|"),
		"maven.resolver.transport=wagon", // the one that Maven 3.9 prefers does not obey those
	}
	return "-D" + strings.Join(properties, " -D")
}

// javaStore writes PEM certificates as a JKS file, which every JVM reads with no password, or with the usual one.
func javaStore(bundle []byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	text := func(to []byte, s string) []byte {
		return append(order.AppendUint16(to, uint16(len(s))), s...)
	}

	var entries []byte
	var count uint32
	seen := map[string]bool{}
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		// One that Java could not read would spoil the whole file.
		if _, err := x509.ParseCertificate(block.Bytes); err != nil || seen[string(block.Bytes)] {
			continue
		}
		seen[string(block.Bytes)] = true
		count++
		entries = order.AppendUint32(entries, trustedCertificate)
		entries = text(entries, strconv.Itoa(len(seen))) // its alias
		entries = order.AppendUint64(entries, 0)         // when it was added
		entries = text(entries, "X.509")
		entries = order.AppendUint32(entries, uint32(len(block.Bytes)))
		entries = append(entries, block.Bytes...)
	}
	store := order.AppendUint32(order.AppendUint32(order.AppendUint32(nil, magic), version), count)
	store = append(store, entries...)

	var summed []byte
	for _, unit := range utf16.Encode([]rune("changeit")) {
		summed = order.AppendUint16(summed, unit)
	}
	summed = append(summed, "Mighty Aphrodite"...) // the format's fixed salt
	sum := sha1.Sum(append(summed, store...))
	return append(store, sum[:]...)
}
