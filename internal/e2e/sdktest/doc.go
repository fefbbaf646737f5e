// Package sdktest drives the gateway with the providers' own Go SDKs. It holds only tests, and is a module of its
// own so that the SDKs stay out of the main go.mod. Run them from this folder, or with make test.
package sdktest
