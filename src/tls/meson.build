has_tls = false
