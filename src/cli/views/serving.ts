export function servingView(url: string, signIn: string | undefined): string[] {
  const access = signIn
    ? [`Sign in: ${signIn}`, "The link holds an admin's token, and is shown only this once."]
    : ["To sign in, use a token that you have, or make one with `freshet token add NAME --role admin`."];
  return [`Freshet is serving ${url}`, ...access];
}
