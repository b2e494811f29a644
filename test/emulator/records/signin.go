package records

import (
	"cmp"
	"time"
)

type signInRequest struct {
	RoleARN         string `json:"roleArn"`
	RoleSessionName string `json:"roleSessionName"`
	DurationSeconds int    `json:"durationSeconds"`
}

type signInResponse struct {
	Credentials struct {
		AccessKeyID  string `json:"accessKeyId"`
		SessionToken string `json:"sessionToken"`
		Expiration   string `json:"expiration"`
	} `json:"credentials"`
	SubjectFromWebIdentityToken string `json:"subjectFromWebIdentityToken"`
	AssumedRoleUser             struct {
		AssumedRoleID string `json:"assumedRoleId"`
		ARN           string `json:"arn"`
	} `json:"assumedRoleUser"`
	Provider string `json:"provider"`
	Audience string `json:"audience"`
}

// SignIn is the whole record of the AssumeRoleWithWebIdentity by which a job on GitHub Actions began the session. The
// subject is that of the job's OIDC token, such as repo:example/shop:ref:refs/heads/main. As on AWS, the record holds
// the session's token.
func (s Session) SignIn(at time.Time, subject, sessionToken string) []byte {
	const audience, lifetime = "sts.amazonaws.com", time.Hour
	provider := "arn:aws:iam::" + s.Account + ":oidc-provider/token.actions.githubusercontent.com"

	response := signInResponse{SubjectFromWebIdentityToken: subject, Provider: provider, Audience: audience}
	response.Credentials.AccessKeyID = cmp.Or(s.AccessKeyID, SessionKey(s.ARN()))
	response.Credentials.SessionToken = sessionToken
	response.Credentials.Expiration = at.UTC().Add(lifetime).Format("Jan 2, 2006, 3:04:05 PM")
	response.AssumedRoleUser.AssumedRoleID = iamID("AROA", s.roleARN()) + ":" + s.Name
	response.AssumedRoleUser.ARN = s.ARN()

	r := s.describe(Call{Time: at, Service: "sts", Name: "AssumeRoleWithWebIdentity"})
	r.RequestParameters = mustEncode(signInRequest{s.roleARN(), s.Name, int(lifetime.Seconds())})
	r.ResponseElements = mustEncode(response)
	r.Resources = []resource{{s.Account, "AWS::IAM::Role", s.roleARN()}}
	r.UserIdentity = identity{
		Type: "WebIdentityUser", PrincipalID: provider + ":" + audience + ":" + subject,
		UserName: subject, IdentityProvider: provider,
	}
	return Complete(mustEncode(r))
}
