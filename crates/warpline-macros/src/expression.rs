//! Rewrites an operator's body so that it computes on `Value`s.
//!
//! A macro sees no types, so it only renames operations. rustc then checks the result, which both
//! runs on the host and, run once over symbols, writes the device's source.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    BinOp, Block, Error, Expr, ExprBinary, ExprCall, ExprStruct, Ident, Index, Lit, Member, Pat,
    Path, Result, Stmt, UnOp, spanned::Spanned,
};

use crate::element::field_id;

/// The number methods that `Value` has, under the names that Rust's numbers give them.
const METHODS: &str = "abs abs_diff ceil clamp copysign cos count_ones exp exp2 exp_m1 floor \
    from_bits from_f32 is_finite is_infinite is_nan leading_zeros ln ln_1p log2 max min mul_add \
    pow powf recip reverse_bits rotate_left rotate_right round round_ties_even saturating_add \
    saturating_sub signum sin sqrt tanh to_bits to_f32 trailing_zeros trunc wrapping_add \
    wrapping_mul wrapping_neg wrapping_sub";

const NUMBER_TYPES: &str = "i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64";

pub struct Translator<'a> {
    operator: &'a Ident,
    /// The variables in scope. Any other name is a constant.
    variables: Vec<Ident>,
    callees: Vec<Path>,
}

impl<'a> Translator<'a> {
    pub fn new(operator: &'a Ident) -> Self {
        Self { operator, variables: Vec::new(), callees: Vec::new() }
    }

    /// The other operators that the body calls.
    pub fn into_callees(self) -> Vec<Path> {
        self.callees
    }

    /// Brings the variable of a parameter or a `let` into scope.
    pub fn bind(&mut self, pattern: &Pat) -> Result<TokenStream> {
        match pattern {
            Pat::Ident(name) if name.mutability.is_some() => {
                refuse(pattern, "`mut`: shadow the variable with another `let`")
            }
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                self.variables.push(name.ident.clone());
                Ok(quote!(#name))
            }
            Pat::Wild(_) => Ok(quote!(#pattern)),
            Pat::Type(typed) => {
                let (name, ty) = (self.bind(&typed.pat)?, &typed.ty);
                Ok(quote!(#name: __Value<__M, #ty>))
            }
            _ => refuse(pattern, "this pattern: bind a name, then read its fields"),
        }
    }

    /// Translates what stands between a block's braces.
    pub fn statements(&mut self, block: &Block) -> Result<TokenStream> {
        let outer = self.variables.len();
        let mut tokens = TokenStream::new();
        for (position, statement) in block.stmts.iter().enumerate() {
            tokens.extend(match statement {
                Stmt::Local(local) => match &local.init {
                    Some(init) if init.diverge.is_none() => {
                        let value = self.expression(&init.expr)?;
                        let pattern = self.bind(&local.pat)?;
                        quote!(let #pattern = #value;)
                    }
                    _ => return refuse(local, "this `let`: write `let name = value;`"),
                },
                Stmt::Item(syn::Item::Const(constant)) => quote!(#constant),
                Stmt::Expr(value, None) if position + 1 == block.stmts.len() => {
                    self.expression(value)?
                }
                Stmt::Expr(unused, _) => {
                    self.expression(unused)?;
                    return refuse(unused, "a statement whose value is unused");
                }
                Stmt::Macro(_) => return refuse(statement, "macros"),
                _ => return refuse(statement, "items other than constants"),
            });
        }
        self.variables.truncate(outer);
        Ok(tokens)
    }

    fn expression(&mut self, expr: &Expr) -> Result<TokenStream> {
        let span = expr.span();
        if self.is_constant(expr) {
            return Ok(quote_spanned!(span=> __Value::<__M, _>::constant(const { #expr })));
        }
        Ok(match expr {
            Expr::Path(variable) => quote!(#variable),
            Expr::Paren(inner) => self.expression(&inner.expr)?,
            Expr::Group(inner) => self.expression(&inner.expr)?,
            Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Struct(literal) => self.struct_literal(literal)?,
            Expr::Unary(unary) => {
                let operand = self.expression(&unary.expr)?;
                match unary.op {
                    UnOp::Neg(_) => quote_spanned!(span=> ::core::ops::Neg::neg(#operand)),
                    UnOp::Not(_) => quote_spanned!(span=> ::core::ops::Not::not(#operand)),
                    _ => return refuse(expr, "references"),
                }
            }
            Expr::Cast(cast) => {
                let (operand, ty) = (self.expression(&cast.expr)?, &cast.ty);
                quote_spanned!(span=> __Value::cast::<#ty>(#operand))
            }
            Expr::Field(field) => {
                let (whole, member) = (self.expression(&field.base)?, &field.member);
                let id = field_id(member);
                quote_spanned!(span=> __Value::part::<#id, _>(#whole, |__whole| &__whole.#member))
            }
            Expr::Index(index) if self.is_constant(&index.index) => {
                let (array, at) = (self.expression(&index.expr)?, &index.index);
                // With the user's span, rustc would warn of needless braces.
                let at = quote!({ #at });
                quote_spanned!(span=> __Value::item::<#at>(#array))
            }
            Expr::Index(index) => return refuse(&index.index, "an index that is not a constant"),
            Expr::Array(array) => {
                let items = self.expressions(&array.elems)?;
                quote_spanned!(span=> __Value::array([#(#items),*]))
            }
            Expr::Repeat(repeat) => {
                let (item, count) = (self.expression(&repeat.expr)?, &repeat.len);
                quote_spanned!(span=> __Value::array([#item; #count]))
            }
            Expr::If(branch) => {
                let condition = self.expression(&branch.cond)?;
                let then = self.block(&branch.then_branch)?;
                let Some((_, otherwise)) = &branch.else_branch else {
                    return refuse(branch.if_token, "an `if` without an `else`");
                };
                let otherwise = self.expression(otherwise)?;
                quote_spanned!(span=> __Value::select(#condition, #then, #otherwise))
            }
            Expr::MethodCall(call) => {
                let (receiver, method) = (self.expression(&call.receiver)?, &call.method);
                check_method(method)?;
                let arguments = self.expressions(&call.args)?;
                quote_spanned!(span=> __Value::#method(#receiver, #(#arguments),*))
            }
            Expr::Assign(_) => return refuse(expr, "assignment: use another `let`"),
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => return refuse(expr, "loops"),
            Expr::Let(_) | Expr::Match(_) => return refuse(expr, "pattern matching: use `if`"),
            Expr::Macro(_) => return refuse(expr, "macros"),
            Expr::Reference(_) => return refuse(expr, "references"),
            Expr::Return(_) => return refuse(expr, "`return`: end with the value"),
            Expr::Tuple(_) => return refuse(expr, "tuples: use an array or an `Element` struct"),
            _ => return refuse(expr, "this kind of expression"),
        })
    }

    fn expressions<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    fn block(&mut self, block: &Block) -> Result<TokenStream> {
        let statements = self.statements(block)?;
        Ok(quote!({ #statements }))
    }

    /// Negations and casts stay with their literal, from which rustc infers the literal's type.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(literal) => {
                matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
            }
            Expr::Path(path) => !self.variables.iter().any(|name| path.path.is_ident(name)),
            Expr::Unary(unary) => {
                matches!((&unary.op, &*unary.expr), (UnOp::Neg(_), Expr::Lit(_)))
            }
            Expr::Cast(cast) => self.is_constant(&cast.expr),
            Expr::Group(inner) => self.is_constant(&inner.expr),
            Expr::Const(_) => true,
            _ => false,
        }
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<TokenStream> {
        let span = binary.op.span();
        macro_rules! path {
            ($($path:tt)*) => { quote_spanned!(span=> $($path)*) };
        }
        let function = match binary.op {
            BinOp::Add(_) => path!(::core::ops::Add::add),
            BinOp::Sub(_) => path!(::core::ops::Sub::sub),
            BinOp::Mul(_) => path!(::core::ops::Mul::mul),
            BinOp::Div(_) => path!(::core::ops::Div::div),
            BinOp::Rem(_) => path!(::core::ops::Rem::rem),
            BinOp::BitAnd(_) => path!(::core::ops::BitAnd::bitand),
            BinOp::BitOr(_) => path!(::core::ops::BitOr::bitor),
            BinOp::BitXor(_) => path!(::core::ops::BitXor::bitxor),
            BinOp::Shl(_) => path!(::core::ops::Shl::shl),
            BinOp::Shr(_) => path!(::core::ops::Shr::shr),
            BinOp::And(_) => path!(__Value::and),
            BinOp::Or(_) => path!(__Value::or),
            BinOp::Eq(_) => path!(__Value::equal),
            BinOp::Ne(_) => path!(__Value::unequal),
            BinOp::Lt(_) => path!(__Value::less),
            BinOp::Le(_) => path!(__Value::at_most),
            BinOp::Gt(_) => path!(__Value::greater),
            BinOp::Ge(_) => path!(__Value::at_least),
            _ => return refuse(binary, "assignment: use another `let`"),
        };
        let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
        Ok(quote_spanned!(span=> #function(#left, #right)))
    }

    /// A number's associated function, a tuple struct, or another operator.
    fn call(&mut self, call: &ExprCall) -> Result<TokenStream> {
        let span = call.span();
        let path = match &*call.func {
            Expr::Path(function) if function.qself.is_none() => &function.path,
            other => return refuse(other, "calls of anything but an operator"),
        };
        let arguments = self.expressions(&call.args)?;
        let names: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
        match names[..] {
            [ref module @ .., number, function] if is_listed(NUMBER_TYPES, number) => {
                let function = if function == "from" {
                    Ident::new("widened", function.span())
                } else {
                    check_method(function)?;
                    function.clone()
                };
                let ty = quote!(#(#module::)* #number);
                Ok(quote_spanned!(span=> __Value::<__M, #ty>::#function(#(#arguments),*)))
            }
            [.., name] if name.to_string().starts_with(char::is_uppercase) => {
                let members = (0..arguments.len()).map(|k| Member::Unnamed(Index::from(k)));
                Ok(assemble(span, path, members.collect(), arguments, None))
            }
            [name] if name == self.operator => refuse(path, "recursion"),
            _ => {
                self.callees.push(path.clone());
                Ok(
                    quote_spanned!(span=> ::warpline::Operator::apply::<__M>(#path, (#(#arguments,)*))),
                )
            }
        }
    }

    fn struct_literal(&mut self, literal: &ExprStruct) -> Result<TokenStream> {
        let members = literal.fields.iter().map(|field| field.member.clone()).collect();
        let values = self.expressions(literal.fields.iter().map(|field| &field.expr))?;
        let base = literal.rest.as_ref().map(|base| self.expression(base)).transpose()?;
        Ok(assemble(literal.span(), &literal.path, members, values, base))
    }
}

/// Builds the real struct, so that rustc checks its fields, and then notes where each one went.
fn assemble(
    span: Span,
    path: &Path,
    members: Vec<Member>,
    values: Vec<TokenStream>,
    base: Option<TokenStream>,
) -> TokenStream {
    let local = |name: &str| Ident::new(name, Span::mixed_site().located_at(span));
    let fields: Vec<_> = (0..values.len()).map(|k| local(&format!("__field{k}"))).collect();
    let ids = members.iter().map(field_id);
    let given = quote!(#(#members: #fields.get(),)*);
    let whole = match base {
        None => quote_spanned!(span=> __Value::<__M, _>::constant(#path { #given })),
        Some(base) => {
            quote_spanned!(span=> __Value::update(#base, |__base| #path { #given ..__base }))
        }
    };
    quote!({
        #(let #fields = #values;)*
        #whole #(.with::<#ids, _>(#fields))*
    })
}

fn is_listed(list: &str, name: &Ident) -> bool {
    list.split_whitespace().any(|listed| name == listed)
}

fn check_method(name: &Ident) -> Result<()> {
    if is_listed(METHODS, name) {
        return Ok(());
    }
    refuse(name, &format!("`{name}`: the documentation of `#[operator]` lists the methods"))
}

fn refuse<T>(at: impl ToTokens, what: &str) -> Result<T> {
    Err(Error::new_spanned(at, format!("an operator cannot use {what}")))
}
