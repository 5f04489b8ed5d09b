version: 1
spec: openapi.yaml
overlay: overlay.json
allow_dirs: [.]
refs_lock: refs.lock
base_url: http://127.0.0.1:9/v1
auth:
  type: oauth2
  grant: login
  token_url: http://127.0.0.1:9/token
  authorization_url: http://127.0.0.1:9/authorize
  device_authorization_url: http://127.0.0.1:9/device
  revocation_url: http://127.0.0.1:9/revoke
  client_id: depot-agent
  client_auth: body
  scopes: [crates]
  extra_scopes: [offline_access]
  parameters: {audience: depot}
  redirect_uri: http://127.0.0.1:8765/callback
  profile: work
