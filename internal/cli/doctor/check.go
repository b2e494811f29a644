package doctor

import (
	"errors"
	"slices"
)

// Status is how a check came out.
type Status string

// The statuses. Only a Fault makes the command fail, except in a preflight: see IsReady.
const (
	OK    Status = "ok"
	Fault Status = "fault"
	// Warning is for what may well be meant, and is costly to forget.
	Warning   Status = "warning"
	Unchecked Status = "unchecked"
)

// Check is one result. Its JSON is a public contract.
type Check struct {
	Status  Status `json:"status"`
	Name    string `json:"check"`
	Account string `json:"account,omitempty"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// ErrMissing means that AWS answered, and has no such resource.
var ErrMissing = errors.New("it does not exist")

// HasFault reports whether any check failed.
func HasFault(checks []Check) bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fault })
}

// recorder adds the results of one check in one account to a doctor's list.
type recorder struct {
	doctor        *Doctor
	name, account string
}

func (d *Doctor) about(name, account string) recorder { return recorder{d, name, account} }

func (r recorder) add(status Status, detail, fix string) {
	r.doctor.checks = append(r.doctor.checks, Check{status, r.name, r.account, detail, fix})
}

func (r recorder) ok(detail string)             { r.add(OK, detail, "") }
func (r recorder) fault(detail, fix string)     { r.add(Fault, detail, fix) }
func (r recorder) warning(detail, fix string)   { r.add(Warning, detail, fix) }
func (r recorder) unchecked(detail, fix string) { r.add(Unchecked, detail, fix) }

// failed records, as a fault, that the check could not be made.
func (r recorder) failed(err error) {
	r.fault("could not be checked: "+err.Error(), r.rightsAdvice(err))
}

func (r recorder) rightsAdvice(err error) string {
	if r.doctor.isPreflight {
		return adviceOnError(err)
	}
	return "Run doctor with the policy " + r.doctor.Settings.Named("operator") + ", or with read access."
}
