"""A small FastAPI app behind a bearer token. Its description names no server."""

import os
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel


def authenticate(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
    if given.credentials != os.environ["APP_TOKEN"]:
        raise HTTPException(401)


class Glaze(BaseModel):
    name: str
    cone: int


app = FastAPI(title="Glazes", dependencies=[Depends(authenticate)])
glazes: list[Glaze] = []


@app.get("/glazes")
def list_glazes() -> list[Glaze]:
    return glazes


@app.post("/glazes", status_code=201)
def create_glaze(glaze: Glaze) -> Glaze:
    glazes.append(glaze)
    return glaze


@app.delete("/glazes", status_code=204)
def delete_glazes() -> None:
    glazes.clear()
