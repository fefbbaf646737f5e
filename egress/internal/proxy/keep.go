package proxy

import (
	"net/http"

	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
)

// download is fetch, through the box's kept downloads if it has any. A page that may hold a token is never kept.
func (h *Handler) download(
	x *exchange, r route, address string, header http.Header, mayHoldToken bool,
) (response *http.Response, location string, err error) {
	send := func(method string, header http.Header) (response *http.Response, err error) {
		response, location, err = h.proxy.fetch(x.r.Context(), method, address, header, r.boxAddress)
		return response, err
	}
	if h.access.Downloads == nil || x.r.Method != http.MethodGet || mayHoldToken {
		response, err = send(x.r.Method, header)
		return response, location, err
	}
	response, err = h.access.Downloads.Get(downloads.Request{
		Address: address, Header: header, Archive: archive.MatchString(address), Send: send,
	})
	return response, location, err
}
