// Takes a refused token out of the address bar, and so out of the history and the form's target.

const url = new URL(location);
url.searchParams.delete("token");
history.replaceState(null, "", url);
