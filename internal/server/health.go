package server

import (
	"context"
	"net/http"
	"time"
)

const readyTimeout = 2 * time.Second

func init() {
	addRoutes(func(s *Server) {
		s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { reportHealth(w, r, nil) })
		s.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
			defer cancel()
			reportHealth(w, r, s.Store.Ready(ctx))
		})
	})
}

func reportHealth(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil {
		err = writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	}
	if err != nil {
		writeError(w, r, err)
	}
}
