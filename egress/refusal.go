package egress

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// What no wait can cure ends the run: the login, the account's credit, or its access to the model.

// refuseRoute stops this session now, and every other on the route at its next request.
func (x *exchange) refuseRoute(reason, fix string) *denial {
	d := &denial{
		status: http.StatusPaymentRequired, public: "the provider refused the credential, the account or the model",
		reason: reason, fix: fix,
	}
	x.failed(Wait{})
	x.entry.Reason = reason
	x.route.refused.CompareAndSwap(nil, d)
	return x.stop(CredentialRefused, d)
}

// refusedBy returns the denial for a signal that ends the run, or nil.
func (x *exchange) refusedBy(signal meter.Signal, status int) *denial {
	r := x.route
	name := r.row.name
	words := r.quote(signal.Words)
	switch {
	case signal.Kind == meter.BadCredential:
		reason := fmt.Sprintf("%s refused the %s (status %d)%s", name, r.credentialName(), status, words)
		if x.renewal != nil {
			reason = strings.TrimSuffix(reason, ".") + "; it cannot be renewed" + r.quote(x.renewal.Error())
			return x.refuseRoute(reason, hint.Fix(x.renewal))
		}
		fix := cmp.Or(r.Credential.fix, r.row.keyFix)
		if _, anyWorked := r.history.hasServed(""); r.row.awsService != "" && !anyWorked {
			fix += "; AWS also says this in a region that the account has not enabled, so check AWS_REGION"
		}
		return x.refuseRoute(reason, fix)
	case signal.Kind == meter.NoCredit:
		return x.refuseRoute(
			fmt.Sprintf("the %s account of the %s has no credit or quota left%s", name, r.credentialName(), words),
			"add credit or raise the limit with the provider, and resume")
	case x.lacksModel(signal.Kind):
		where := ""
		if region := r.place.forModel(x.id).region; region != "" {
			where = " in " + region
		}
		return x.refuseRoute(
			fmt.Sprintf("%s refused the model %s%s (status %d)%s", name, printable(x.id), where, status, words),
			r.modelFix())
	}
	return nil
}

// lacksModel reports whether the account cannot use a model that the run needs. A box that asks
// for any other only hears the provider's answer.
func (x *exchange) lacksModel(kind meter.Kind) bool {
	r := x.route
	worked, anyWorked := r.history.hasServed(x.request.Model)
	needed := matchesModel(r.Models, x.request.Model) || (len(r.Models) == 0 && !anyWorked)
	// A cloud's front door has no words for a wrong region. Once the model has worked, the cause is the request.
	turnedAway := kind == meter.Denied && !r.row.isMaker() && !worked
	return needed && !x.endpoint.Counting && (kind == meter.NoAccess || turnedAway)
}

// refusedBefore returns the denial for a request that could not be sent and never will be, or nil.
func (x *exchange) refusedBefore(err error) *denial {
	r := x.route
	if expired, ok := errors.AsType[*loginError](err); ok && !expired.mayPass() {
		reason := fmt.Sprintf("the %s has expired, and cannot be renewed%s", r.Credential, r.quote(err.Error()))
		return x.refuseRoute(reason, hint.Fix(err))
	}
	// A cloud's host is named after the region or the resource.
	lookup, ok := errors.AsType[*net.DNSError](err)
	if ok && lookup.IsNotFound && r.row.addressIn != nil && !r.answered.Load() {
		reason := fmt.Sprintf("%s cannot be reached: there is no host %s", r.row.name, printable(lookup.Name))
		return x.refuseRoute(reason, r.modelFix())
	}
	return nil
}

func (r *route) modelFix() string {
	return cmp.Or(r.row.modelFix, "give --model one that the account may use")
}

func (r *route) credentialName() string {
	if r.Credential.Reveal() == "" {
		return "request, which had no credential"
	}
	return r.Credential.String()
}
