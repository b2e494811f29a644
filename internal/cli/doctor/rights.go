package doctor

import (
	"errors"
	"strings"
)

// The SDK's errors have these methods. They are declared here because this package imports no SDK.
type (
	failedCall interface {
		error
		Service() string
		Operation() string
	}
	codedError interface {
		error
		ErrorCode() string
	}
)

// adviceOnError names the right behind a call that failed. Before a deployment there is no operator policy to point to.
func adviceOnError(err error) string {
	call, isCall := errors.AsType[failedCall](err)
	if !isCall {
		return "Run it again."
	}
	code := ""
	if coded, hasCode := errors.AsType[codedError](err); hasCode {
		code = coded.ErrorCode()
	}
	return adviceOnCall(actionOf(call), code)
}

// actionOf spells a call as IAM does. Of the services that doctor reads, only CloudWatch Logs has a prefix that is not
// the SDK's name for it in lower case and with no spaces.
func actionOf(call failedCall) string {
	service := strings.TrimPrefix(call.Service(), "CloudWatch ")
	prefix := strings.ToLower(strings.ReplaceAll(service, " ", ""))
	return prefix + ":" + call.Operation()
}

// adviceOnCall tells a refusal from any other failure by AWS's error code, which may be empty.
func adviceOnCall(action, code string) string {
	isRefused := strings.HasPrefix(code, "AccessDenied")
	switch {
	case !isRefused:
		return "The call " + action + " failed: mend the cause, and run it again."
	case strings.HasPrefix(action, "organizations:") && action != "organizations:DescribeOrganization":
		return "It needs the right " + action + ", in the management account or a delegated administrator. " +
			"If the audit account is neither, give the management account's profile as a --member-profile."
	default:
		return "It needs the right " + action + "."
	}
}
