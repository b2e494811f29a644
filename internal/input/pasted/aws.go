package pasted

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

var (
	notAuthorized = regexp.MustCompile(`(?i)` + loosely("not authorized to perform") +
		`(?:\s+` + loosely("action", "the action") + `\b)?\s*:?\s*["']?`)
	// callerAtEnd matches the caller in a squeezed text that ends just before "not authorized".
	callerAtEnd = regexp.MustCompile(`^(arn:[\w-]+:(?:iam|sts)::[^:]+:[\w+=,.@/-]+?)["']?(?:withaccountId:?\d+)?is$`)
	onResource  = regexp.MustCompile(`^["']?\s*` + loosely("on resource") + `(?:\(s\))?\s*:?\s*` +
		`(` + loosely("role", "user", "group", "policy", "instance profile", "server certificate") + `\s+)?(["']?)`)
	// repeated matches the place where the reason gives the action again.
	repeated    = regexp.MustCompile(`allowsthe([\w-]+:\w+)action`)
	wholeAction = regexp.MustCompile(`^[\w-]+:\w+$`)

	// goesOn matches the words with which AWS and its SDKs go on after a name. Whatever stands before them is the name.
	goesOn = regexp.MustCompile(`^["']?\s*` + loosely("on resource", "on the specified", "because no", "because the",
		"because public", "with an explicit", "(Service:", "status code:"))
	// stops matches what may follow a name and does not show where it began: punctuation, or the end of a paragraph.
	stops = regexp.MustCompile(`^(?:["'),;]|\.(?:\s|$)|\n\n|\s*$)`)
	// elision matches the mark of a text that was shortened.
	elision = regexp.MustCompile(`^\s?(?:\.\.\.|…|\[?\(?truncated)`)

	// wordEnd matches a line that opens with what may be the end of a word.
	wordEnd = regexp.MustCompile(`^\n([a-z][\w-]*) `)

	actionPiece   = regexp.MustCompile(`^[\w:-]+`)
	resourcePiece = regexp.MustCompile(`^[^\s"'…]*[^\s"'.,;)…]`)
)

// lineOpeners are the lower-case words with which tools start the line after an error.
var lineOpeners = strings.Fields("at on in with from for and or to when while because status request exit error " +
	"failed caused during after retrying warning info debug npm make terraform aws")

// awsRefusals reads every "User: ARN is not authorized to perform: ACTION" that is whole. The error is about the first
// one that is not.
func awsRefusals(text string) ([]Refusal, error) {
	var found []Refusal
	var firstErr error
	places := notAuthorized.FindAllStringIndex(text, -1)
	start := 0
	for i, place := range places {
		end := len(text)
		if i+1 < len(places) {
			end = places[i+1][0]
		}
		r, err := awsRefusal(text[start:place[0]], text[place[1]:end])
		if err == nil {
			found = append(found, r)
		} else if !errors.Is(err, ErrNoRefusal) {
			firstErr = cmp.Or(firstErr, err)
		}
		start = place[1]
	}
	return found, firstErr
}

// awsRefusal mends the names around one "not authorized to perform", and has the message read as a record's would be.
func awsRefusal(before, after string) (Refusal, error) {
	action := readName(after, actionPiece)
	if !strings.Contains(action.text+action.doubt, ":") { // such as "this operation"
		return Refusal{}, ErrNoRefusal
	}
	again := repeated.FindStringSubmatch(squeeze(action.rest))
	if again != nil && strings.HasPrefix(again[1], action.text) {
		action.text, action.doubt, action.isCut = again[1], "", false
	}
	if !wholeAction.MatchString(action.text) {
		action.isCut = action.doubt == ""
	}
	if err := action.check("action"); err != nil {
		return Refusal{}, err
	}
	before = squeeze(before)
	caller := callerAtEnd.FindStringSubmatch(before[max(0, strings.LastIndex(before, "arn:")):])
	if caller == nil {
		return Refusal{}, fmt.Errorf("the message does not name a role or user as the caller of %s: "+
			"give it, as in `holdfast why role/NAME %[1]s`", action.text)
	}
	resource, rest, err := readResource(action.rest)
	if err != nil {
		return Refusal{}, err
	}
	mended := "User: " + caller[1] + " is not authorized to perform: " + action.text + resource + " " + mendReason(rest)
	if account := strings.Split(caller[1], ":")[4]; !fact.IsAccount(account) {
		mended = strings.ReplaceAll(mended, ":"+account+":", ":"+HiddenAccount+":")
	}
	r := Refusal{Message: cloudtrail.ParseMessage(mended), EndsAtAction: strings.TrimSpace(action.rest) == ""}
	if strings.Contains(r.Principal+r.Action+r.Resource, hidden) {
		return Refusal{}, errors.New("a part of the call is masked with ***: give it as HOLDER ACTION [RESOURCE]")
	}
	return r, nil
}

// readResource reads " on resource: NAME" from the text after an action, and gives it mended. It may be empty.
func readResource(text string) (mended, rest string, err error) {
	match := onResource.FindStringSubmatch(text)
	if match == nil {
		return "", text, nil
	}
	text = text[len(match[0]):]
	if goesOn.MatchString(text) && match[2] == "" { // the message has lost its resource
		return "", text, nil
	}
	if quoted, after, isClosed := strings.Cut(text, match[2]); match[2] != "" && isClosed {
		return ` on resource: "` + strings.ReplaceAll(quoted, "\n", "") + `"`, after, nil
	}
	resource := readName(text, resourcePiece)
	// A resource's name is not made of capitalised words as an action's is, so such a word starts something else.
	if !wordEnd.MatchString("\n" + resource.doubt + " ") {
		resource.doubt = ""
	}
	iamType := strings.NewReplacer("instance", "instance ", "server", "server ").Replace(squeeze(match[1]))
	return " on resource: " + iamType + " " + resource.text, resource.rest, resource.check("resource")
}

// reasons are the phrases that say which policy a message blames.
var reasons = []string{
	"because no identity-based policy allows", "because no permissions boundary allows",
	"because no resource-based policy allows", "because no service control policy allows",
	"because no resource control policy allows", "because no session policy allows",
	"because no VPC endpoint policy allows", "because no role trust policy allows",
	"with an explicit deny in an identity-based policy", "with an explicit deny in a permissions boundary",
	"with an explicit deny in a resource-based policy", "with an explicit deny in a service control policy",
}

// mendReason gives the text after a resource with its reason in one piece.
func mendReason(text string) string {
	squeezed := squeeze(text)
	for _, reason := range reasons {
		if strings.HasPrefix(squeezed, squeeze(reason)) && !strings.Contains(text, reason) {
			return reason
		}
	}
	return text
}

// name is an action or a resource that was read from the start of a text.
type name struct {
	text, rest string
	// doubt is a word on the next line that may be the name's end, or may be something else.
	doubt string
	isCut bool
}

// readName reads a name that line breaks may have cut into pieces. Pieces are joined if the message's own next words
// follow the last of them. If only punctuation or the end does, a piece is joined unless it could start a sentence.
func readName(text string, piece *regexp.Regexp) name {
	const mostPieces = 8
	head := piece.FindString(text)
	alone := name{text: head, rest: text[len(head):]}
	alone.isCut = elision.MatchString(alone.rest)
	joined, spaces := alone, 0
	for range mostPieces {
		if goesOn.MatchString(joined.rest) {
			return joined
		}
		if joined.rest == "" || !unicode.IsSpace(rune(joined.rest[0])) {
			break
		}
		next := piece.FindString(joined.rest[1:])
		if joined.rest[0] == ' ' {
			spaces++ // a break becomes one when a text is made one line
		}
		if next == "" || spaces > 1 || next == "action" || next == "operation" {
			break
		}
		joined.text, joined.rest = joined.text+next, joined.rest[1+len(next):]
	}
	if spaces > 0 {
		return choose(alone, alone)
	}
	return choose(alone, joined)
}

// choose decides between a name's first piece and all its pieces, where no words of the message show its end.
func choose(alone, joined name) name {
	head := alone.text
	if joined.text == head || !stops.MatchString(joined.rest) {
		if next := wordEnd.FindStringSubmatch(alone.rest); next != nil && !slices.Contains(lineOpeners, next[1]) {
			alone.doubt = next[1]
		}
		return alone
	}
	added := joined.text[len(head):]
	if unicode.IsUpper(rune(added[0])) && !strings.ContainsAny(head[max(0, len(head)-1):], ":/-_") {
		alone.doubt = added
		return alone
	}
	joined.isCut = elision.MatchString(joined.rest)
	return joined
}

func (n name) check(what string) error {
	const next = "give the call as HOLDER ACTION [RESOURCE]"
	switch {
	case n.doubt != "":
		return fmt.Errorf("a line ends at the %s, which may be %s or %[2]s%s: %s", what, n.text, n.doubt, next)
	case n.isCut:
		return fmt.Errorf("the message is cut short in its %s: paste all of it, or %s", what, next)
	default:
		return nil
	}
}
