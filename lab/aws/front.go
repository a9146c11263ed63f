package aws

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// startFront puts a server before moto that notes the writes, and has the traffic follow each before it is answered.
func (c *Cloud) startFront(context.Context) error {
	listener, err := c.lab.Listen()
	if err != nil {
		return err
	}
	c.front.Addr, c.front.Handler = listener.Addr().String(),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := c.forward(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	go func() { _ = c.front.Serve(listener) }()
	return nil
}

var reads = regexp.MustCompile(`^(Describe|Get|List|GET )`)

func (c *Cloud) forward(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	form, _ := url.ParseQuery(string(body)) // Route 53's is XML
	action := cmp.Or(form.Get("Action"), r.Method+" "+r.URL.Path)
	if action == "DescribeInstanceRefreshes" { // moto lacks it
		_, err = io.WriteString(w,
			"<DescribeInstanceRefreshesResponse><DescribeInstanceRefreshesResult/></DescribeInstanceRefreshesResponse>")
		return err
	}
	ctx := context.WithoutCancel(r.Context())
	request, err := http.NewRequestWithContext(ctx, r.Method, c.target.String()+r.URL.RequestURI(),
		bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = r.Header
	response, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	body = c.drain(action, form, body)
	if !reads.MatchString(action) {
		if err := c.Sync(ctx); err != nil {
			return err
		}
		c.note(action)
	}
	maps.Copy(w.Header(), response.Header)
	w.Header().Del("Content-Length")
	w.WriteHeader(response.StatusCode)
	// moto's names for the two balancers are not in AWS's forms.
	_, err = strings.NewReplacer(">"+Name+"-1."+Region+".elb.amazonaws.com", ">"+NLBName,
		">"+OldNLB+"-1."+Region+".elb.amazonaws.com", ">"+CLBName,
		">"+Name+"."+Region+".elb.amazonaws.com", ">"+CLBName).WriteString(w, string(body))
	return err
}

// drain makes up for moto, which cannot deregister an instance that an Auto Scaling group has registered with a CLB.
func (c *Cloud) drain(action string, form url.Values, reply []byte) []byte {
	switch id := form.Get("Instances.member.1.InstanceId"); action {
	case "DeregisterInstancesFromLoadBalancer":
		c.drained.Store(id, true)
	case "RegisterInstancesWithLoadBalancer":
		c.drained.Delete(id)
	case "DescribeInstanceHealth":
		return member.ReplaceAllFunc(reply, func(one []byte) []byte {
			if c.isDrained(string(instanceID.Find(one))) {
				return nil
			}
			return one
		})
	}
	return reply
}

var member, instanceID = regexp.MustCompile(`(?s)<member>.*?</member>`), regexp.MustCompile(`i-[0-9a-f]+`)

func (c *Cloud) isDrained(id string) bool {
	_, drained := c.drained.Load(id)
	return drained
}

func (c *Cloud) note(action string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, action)
	if c.loseReply != nil && c.loseReply(action) {
		c.loseReply = nil
		panic(http.ErrAbortHandler)
	}
}

// LoseReply shows each write that has taken effect to a function, until that says to drop the reply.
func (c *Cloud) LoseReply(when func(action string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loseReply = when
}

// Writes lists the calls so far that are not reads.
func (c *Cloud) Writes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}
