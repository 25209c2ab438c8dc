package app

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// tlsConfig serves a certificate, and reads its files again now and then, so that a renewal needs no restart.
func tlsConfig(certFile, keyFile string) (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	load := func() error {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return fmt.Errorf("the TLS certificate %q and its key %q: %w", certFile, keyFile, err)
		}
		current.Store(&certificate)
		return nil
	}
	reload := rate.Sometimes{Interval: time.Minute}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		reload.Do(func() {
			if err := load(); err != nil {
				slog.Warn("keeping the previous certificate", "error", err)
			}
		})
		return current.Load(), nil
	}}, load()
}
