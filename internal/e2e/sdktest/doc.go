// Package sdktest drives the gateway with the providers' own Go SDKs. It holds
// only tests, kept apart because the SDKs are slow to compile.
package sdktest
