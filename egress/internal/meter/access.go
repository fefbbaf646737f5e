package meter

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	badKeyCodes = strings.Fields(`authentication_error ExpiredTokenException ExpiredToken UnrecognizedClientException
		InvalidSignatureException IncompleteSignatureException InvalidClientTokenId`)
	badKeyWords = regexp.MustCompile(`(?i)revoked|api key|security token|token (has|is) expired|signature expired`)

	noAccessCodes = strings.Fields(`model_not_found DeploymentNotFound AccessDeniedException ResourceNotFoundException
		permission_denied PermissionDenied`)
	// They are matched from the start, since later text can be the box's.
	noAccessWords = regexp.MustCompile(`(?i)^(` +
		`model: \S+$|models/\S+ is not found|model ['"]\S+['"] not found|the model \S+ does not exist|` +
		`\S+ is not a valid model id|no endpoints found (for|matching|that support tool)|` +
		`\S+ does not support tools|publisher model |` +
		`the provided model identifier is invalid|invocation of model id \S+ with on-demand throughput|` +
		`access to (anthropic models|this model|bedrock models) is not |operation not allowed|` +
		`project \S+ is not allowed to use publisher model|organization policy constraint)`)
)

// badCredential reports a credential that is wrong or has expired. AWS says so with a 403, and Google may with a 400.
func (e apiError) badCredential(status int) bool {
	invalid := slices.ContainsFunc(e.Details, func(d detail) bool { return d.Reason == "API_KEY_INVALID" })
	blamed := e.is(badKeyCodes...) || badKeyWords.MatchString(e.Message)
	return status == http.StatusUnauthorized || invalid || (status == http.StatusForbidden && blamed)
}

func (e apiError) noAccess(status int) bool {
	statuses := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}
	return slices.Contains(statuses, status) && (e.is(noAccessCodes...) || noAccessWords.MatchString(e.Message))
}
